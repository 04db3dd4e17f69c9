tessera_add_unit_test(AnalysisTest
  SOURCES ConditionTest.cpp PolynomialTest.cpp $<TARGET_OBJECTS:TesseraExpressions>
  LIBRARIES LLVM)
