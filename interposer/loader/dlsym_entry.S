// glibc's dlsym searches on behalf of whoever its return address is in. Called from C it would
// take the shim for the caller, which breaks RTLD_NEXT and a plugin's RTLD_DEFAULT. So this asks
// gtime_route_dlsym(handle, name, return address) where to go, and jumps there.

  .text
  .globl dlsym
  .type dlsym, %function
  .hidden gtime_route_dlsym
dlsym:
  .cfi_startproc
#if defined(__x86_64__)
  endbr64
  mov (%rsp), %rdx
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call gtime_route_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
#elif defined(__aarch64__)
  hint 34  // bti c
  stp x29, x30, [sp, -32]!
  .cfi_adjust_cfa_offset 32
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  stp x0, x1, [sp, 16]
  mov x2, x30
  bl gtime_route_dlsym
  // With branch protection, a function can be jumped to only through x16 or x17.
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  .cfi_adjust_cfa_offset -32
  .cfi_restore x29
  .cfi_restore x30
  br x16
#else
#error "the shim has a dlsym entry for x86-64 and aarch64 only"
#endif
  .cfi_endproc
  .size dlsym, . - dlsym

  .section .note.GNU-stack, "", %progbits
