pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each test_*.c is a program; support/*.c is shared by all of them.
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(unit_support STATIC ${support})
target_link_libraries(unit_support PUBLIC server sim_model PkgConfig::cmocka)
target_compile_definitions(unit_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# cmocka 2 deprecates assertions for which cmocka 1 has no replacement.
target_compile_options(unit_support PUBLIC -Wno-deprecated-declarations)

foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endforeach()
