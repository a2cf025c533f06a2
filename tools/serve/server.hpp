#pragma once

// The HTTP server and the timer of gtime serve, on libevent.

#include <chrono>
#include <functional>
#include <memory>
#include <string>

struct event;
struct event_base;
struct evhttp;

namespace gtime::serve {

struct Address {
  std::string host;
  uint16_t port = 0;
};
// "9477", "0.0.0.0:9477" or "[::1]:9477"; a port alone is on loopback. Throws BadSetting.
Address parse_address(std::string_view text);

// One thread that answers scrapes and keeps time. Its functions throw std::runtime_error.
class Server {
 public:
  Server();

  // Answers GET /metrics, and nothing else. Returns the URL.
  std::string listen(const Address& address, std::function<std::string()> metrics);
  void repeat(std::chrono::nanoseconds interval, std::function<void()> work);
  // Until SIGINT or SIGTERM.
  void run();

 private:
  template <class Object>
  using Owned = std::unique_ptr<Object, void (*)(Object*)>;

  std::function<std::string()> metrics_;
  std::function<void()> work_;
  Owned<event_base> base_;
  Owned<evhttp> http_;
  Owned<event> timer_;
};

}  // namespace gtime::serve
