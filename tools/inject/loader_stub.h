#pragma once

// What loader_stub.S and loader_thread.cpp must agree on.

// The addresses at the start of the code.
#define GTIME_STUB_MAILBOX 0
#define GTIME_STUB_PTHREAD_CREATE 8
#define GTIME_STUB_PTHREAD_JOIN 16
#define GTIME_STUB_PTHREAD_DETACH 24
#define GTIME_STUB_ERRNO_LOCATION 32
#define GTIME_STUB_ENTRY 40

// The words of the mailbox.
#define GTIME_MAILBOX_OWNER 0
#define GTIME_MAILBOX_IS_DUE 8
#define GTIME_MAILBOX_FUNCTION 16
#define GTIME_MAILBOX_ARGUMENTS 24
#define GTIME_MAILBOX_RESULT 56
