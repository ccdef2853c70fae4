// cargo-fuzz always turns on two aids, and a project cannot choose other flags for it. Both cost
// most of the time of the targets that generate scenarios, and give them nothing.

// libFuzzer copies compared values into the input. But these targets read each byte as a choice,
// so no compared value is ever in it. Coverage of branches still guides the search.
#define IGNORE(hook) void __wrap___sanitizer_cov_trace_##hook(void) {}
IGNORE(cmp1)
IGNORE(cmp2)
IGNORE(cmp4)
IGNORE(cmp8)
IGNORE(const_cmp1)
IGNORE(const_cmp2)
IGNORE(const_cmp4)
IGNORE(const_cmp8)
IGNORE(switch)
IGNORE(pc_indir)

// The address sanitizer looks for faults of unsafe code, and these targets run none of ours.
const char *__asan_default_options(void) {
  return "detect_leaks=0:detect_stack_use_after_return=0:malloc_context_size=0:"
         "intercept_memcmp=0:replace_intrin=0:replace_str=0";
}
