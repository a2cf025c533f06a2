// It is only inspected, never run.

extern "C" int cudaDeviceSynchronize();

int main() { return cudaDeviceSynchronize(); }
