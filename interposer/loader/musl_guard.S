// musl's dynamic loader cannot link the shim, and would end every program that inherits the
// preload. But it takes a library that defines both of these names for a second C library, and
// skips it. After the link, cmake/hide_symbols.cmake hides them from glibc's loader, which heeds a
// symbol's visibility where musl's does not.

        .section .rodata
        .globl  stdin, __libc_start_main
        .type   stdin, %object
        .type   __libc_start_main, %object
        .size   stdin, 1
        .size   __libc_start_main, 1
stdin:
__libc_start_main:
        .byte   0

        .section .note.GNU-stack, "", %progbits
