// Each function ends in a jump to the runtime, which leaves no return address in this library.

extern "C" {

int hipGetLastError();
int hipSetDevice(int device);

int fail() { return hipSetDevice(99); }
int last_error() { return hipGetLastError(); }
}
