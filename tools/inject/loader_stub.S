// The code that is copied into the other process. The diverted thread only starts a thread, and
// puts itself back as it was, so it needs nobody to stay alive. That thread makes the calls that
// the mailbox asks for, and ends when none has come for a while.

#include <sys/syscall.h>

#include "inject/loader_stub.h"

#define STUB(offset) (start + offset)(%rip)
// The x87, SSE, AVX, AVX-512 and APX registers. glibc touches no others.
#define SAVED_STATE 0x800ff
#define XSAVE_HEADER 512
#define SIGNAL_MASK 3072
#define THREAD 3080
#define FRAME_BYTES 3136
#define SIG_SETMASK 2

        .section .rodata
        .balign 8
        .globl  gtime_loader_stub, gtime_loader_stub_end
gtime_loader_stub:
start:
        .skip   GTIME_STUB_ENTRY

        pushfq
        cld
        .irp    register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12
        push    %\register
        .endr
        mov     %rsp, %rbp
        sub     $FRAME_BYTES, %rsp
        and     $-64, %rsp
        lea     XSAVE_HEADER(%rsp), %rdi
        mov     $64, %ecx
        xor     %eax, %eax
        rep stosb
        mov     $SAVED_STATE, %eax
        xor     %edx, %edx
        xsave64 (%rsp)
        // The new threads inherit the mask.
        lea     blocked_signals(%rip), %rsi
        lea     SIGNAL_MASK(%rsp), %rdx
        call    set_signal_mask
        call    *STUB(GTIME_STUB_ERRNO_LOCATION)
        mov     %rax, %rbx
        mov     (%rbx), %r12d
        lea     THREAD(%rsp), %rdi
        lea     outer_thread(%rip), %rdx
        call    start_thread
        mov     %r12d, (%rbx)
        mov     $SAVED_STATE, %eax
        xor     %edx, %edx
        xrstor64 (%rsp)
        // After this call the command restores the other registers itself, unless it was killed.
        lea     SIGNAL_MASK(%rsp), %rsi
        call    set_signal_mask
        mov     %rbp, %rsp
        .irp    register, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
        pop     %\register
        .endr
        popfq
        ret     $128

set_signal_mask:
        mov     $SIG_SETMASK, %edi
        mov     $8, %r10d
        mov     $SYS_rt_sigprocmask, %eax
        syscall
        ret

start_thread:
        xor     %esi, %esi
        jmp     *STUB(GTIME_STUB_PTHREAD_CREATE)

// The inner thread gives up the program's descriptors, so that it takes none. The shim's threads
// need them for the driver, so this one calls the function that the inner one ends with.
outer_thread:
        push    %rax
        mov     %fs:16, %rdi  // pthread_self
        call    *STUB(GTIME_STUB_PTHREAD_DETACH)
        mov     %rsp, %rdi
        lea     inner_thread(%rip), %rdx
        call    start_thread
        test    %eax, %eax
        jnz     1f
        mov     (%rsp), %rdi
        mov     %rsp, %rsi
        call    *STUB(GTIME_STUB_PTHREAD_JOIN)
        mov     (%rsp), %rax
        test    %rax, %rax
        jz      1f
        xor     %edi, %edi
        call    *%rax
1:      pop     %rax
        ret

inner_thread:
        push    %rbx
        push    %rbp
        push    %rax
        mov     STUB(GTIME_STUB_MAILBOX), %rbx
        mov     $SYS_getpid, %eax
        syscall
        mov     %rax, GTIME_MAILBOX_OWNER(%rbx)
1:      mov     $5000, %ebp  // sleeps: a second or more
2:      cmpb    $0, GTIME_MAILBOX_IS_DUE(%rbx)
        jne     3f
        lea     sleep_time(%rip), %rdi
        xor     %esi, %esi
        mov     $SYS_nanosleep, %eax
        syscall
        dec     %ebp
        jnz     2b
        xor     %edi, %edi
        jmp     4f
3:      mov     GTIME_MAILBOX_FUNCTION(%rbx), %r11
        mov     GTIME_MAILBOX_ARGUMENTS(%rbx), %rdi
        test    %r11, %r11
        jz      4f
        mov     GTIME_MAILBOX_ARGUMENTS + 8(%rbx), %rsi
        mov     GTIME_MAILBOX_ARGUMENTS + 16(%rbx), %rdx
        mov     GTIME_MAILBOX_ARGUMENTS + 24(%rbx), %rcx
        xor     %eax, %eax
        call    *%r11
        mov     %rax, GTIME_MAILBOX_RESULT(%rbx)
        movb    $0, GTIME_MAILBOX_IS_DUE(%rbx)
        jmp     1b
4:      andq    $0, GTIME_MAILBOX_OWNER(%rbx)
        mov     %rdi, %rax
        pop     %rcx
        pop     %rbp
        pop     %rbx
        ret

        .balign 8
// All but glibc's SIGSETXID: another thread's setuid waits for it, under a lock of pthread_create's.
blocked_signals:
        .quad   ~(1 << 32)
sleep_time:
        .quad   0, 200000
gtime_loader_stub_end:

        .section .note.GNU-stack, "", %progbits
