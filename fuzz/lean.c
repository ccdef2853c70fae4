// cargo-fuzz always turns on two aids, and a project cannot choose other flags for it. Both cost
// most of the time of the targets that generate scenarios, and give them nothing.

// libFuzzer copies compared values into the input. But these targets read each byte as a choice,
// so no compared value is ever in it. Coverage of branches still guides the search.
#define IGNORE(hook) void __wrap___sanitizer_##hook(void) {}
IGNORE(cov_trace_cmp1)
IGNORE(cov_trace_cmp2)
IGNORE(cov_trace_cmp4)
IGNORE(cov_trace_cmp8)
IGNORE(cov_trace_const_cmp1)
IGNORE(cov_trace_const_cmp2)
IGNORE(cov_trace_const_cmp4)
IGNORE(cov_trace_const_cmp8)
IGNORE(cov_trace_switch)
IGNORE(weak_hook_memcmp)

// The address sanitizer looks for faults of unsafe code, and these targets run none of ours.
const char *__asan_default_options(void) {
  return "detect_leaks=0:detect_stack_use_after_return=0:malloc_context_size=0:"
         "intercept_memcmp=0:replace_intrin=0:replace_str=0";
}
