// Linked statically, so that no preload reaches it.

#include <cstdio>

int main() { std::puts("static"); }
