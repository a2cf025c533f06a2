// What front.cpp opens.

extern "C" int cudnnCreate() { return 40; }  // NOLINT(readability-identifier-naming)
