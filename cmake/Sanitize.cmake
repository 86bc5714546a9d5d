# The build behind `./run sanitize` and `./run fuzz`: everything under AddressSanitizer and
# UndefinedBehaviorSanitizer, stopping at the first report.

add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer
                    -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
# What uses these precompiled headers would spend far longer being optimised than being run.
set(shiftcert_unoptimised_headers cli test torch torch_test)
# The first checks indices that stay inside a container's allocation. The second keeps Abseil's
# containers laid out as they are in the prebuilt Abseil, which has no sanitizer.
add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG_SANITIZER)

# Lets libFuzzer see the branches and comparisons of the sources that match the patterns. Only the
# parsers get this, as it slows the arithmetic down and tells the fuzzer nothing there.
function(shiftcert_trace_parsers target)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources ${ARGN})
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
               -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
endfunction()
