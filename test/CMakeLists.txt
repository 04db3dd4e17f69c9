find_package(GTest REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(unit.site.cfg.py.in unit/lit.site.cfg.py @ONLY)
add_subdirectory(frontend/analysis)
add_subdirectory(runtime/sim)
