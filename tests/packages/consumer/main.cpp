// A user's program, built against an installed gtime.

#include <gtime/timer.hpp>
#include <iostream>

int main() try {
  const gtime::ScopedTimer scope("installed", nullptr, std::cout);
} catch (const gtime::TimerError& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
