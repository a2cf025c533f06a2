// The samples, in the sections and with the padding that the compilers give them.

  .section .nv_fatbin, "a"
  .incbin "samples/zstd.fatbin"
  .balign 64
  .incbin "samples/plain.fatbin"

  .section __nv_relfatbin, "a"
  .incbin "samples/unlinked.fatbin"

  .section .hip_fatbin, "a"
  .incbin "samples/zstd_3.bundle"
  .balign 4096
  .incbin "samples/plain.bundle"
  .byte 0

  // As a program keeps code that it loads itself, behind what only looks like code.
  .section .rodata
  .ascii "CCOB and __CLANG_OFFLOAD_BUNDLE__ and \177ELF"
  .incbin "samples/sm_90a.cubin"
  .incbin "samples/embedded.fatbin"
  .incbin "samples/version_3.co"

  .section .note.GNU-stack, "", %progbits
