tessera_add_unit_test(SimulatorTest LIBRARIES TesseraSim SOURCES
  ChecksTest.cpp DsdTest.cpp FabricTest.cpp Harness.cpp HostTest.cpp LanguageTest.cpp
  LibraryTest.cpp TimingTest.cpp)
target_precompile_headers(SimulatorTest PRIVATE <gmock/gmock.h>)
