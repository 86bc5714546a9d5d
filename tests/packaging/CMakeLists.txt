# check.sh builds this program as outside projects would. Here it is only kept compiling and right.
shiftcert_add_program(packaging_user SOURCES user/main.cc LIBS shiftcert::bounds)
add_test(NAME Packaging.UsersProgramRuns COMMAND packaging_user)
set_tests_properties(Packaging.UsersProgramRuns PROPERTIES LABELS packaging
                     PASS_REGULAR_EXPRESSION "at most 0.1637")
