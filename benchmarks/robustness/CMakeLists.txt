shiftcert_needs_arrow()

add_custom_target(bench_robustness)
add_dependencies(bench_robustness shiftcert)
