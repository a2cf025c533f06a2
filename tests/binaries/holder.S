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

  .section .note.GNU-stack, "", %progbits
