add_custom_target(examples)

# shiftcert_add_example(<name> PRECOMPILED <header> LIBS <libs>)
# Makes this folder's main.cc into a program that `./run example <name>` and the docs' tests run.
function(shiftcert_add_example name)
  shiftcert_add_program(${name} SOURCES main.cc ${ARGN})
  add_dependencies(examples ${name})
endfunction()

shiftcert_add_subfolders()
