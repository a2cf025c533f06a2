#include "serve/server.hpp"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>

#include "config/values.hpp"

namespace gtime::serve {
namespace {

constexpr int kIdleSeconds = 120;
constexpr int kMaxHeaderBytes = 16 << 10;

void reply(evhttp_request* request, int status, const char* reason, const char* type,
           std::string_view body) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, status, reason, nullptr);
}

void answer(evhttp_request* request, void* metrics) {
  constexpr const char* kPlain = "text/plain; charset=utf-8";
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  if (path == nullptr || std::string_view(path) != "/metrics")
    return reply(request, HTTP_NOTFOUND, "Not Found", kPlain, "gtime serves only /metrics\n");
  try {
    reply(request, HTTP_OK, "OK", "text/plain; version=0.0.4; charset=utf-8",
          (*static_cast<std::function<std::string()>*>(metrics))());
  } catch (const std::exception& error) {
    reply(request, HTTP_INTERNAL, "Internal Server Error", kPlain, error.what());
  }
}

std::string text_of(const Address& address) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  return fmt::format("{}{}{}:{}", is_ipv6 ? "[" : "", address.host, is_ipv6 ? "]" : "",
                     address.port);
}

}  // namespace

Address parse_address(std::string_view text) {
  text = trimmed(text);
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos &&
      text.find_first_not_of("0123456789") == std::string_view::npos)
    return {"127.0.0.1", static_cast<uint16_t>(parse_count(text, 0, UINT16_MAX))};
  if (colon == 0) {
    throw BadSetting(fmt::format(
        "'{0}' could mean loopback or every interface; write 127.0.0.1{0} or 0.0.0.0{0}", text));
  }
  std::string_view host = trimmed(text.substr(0, colon));
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() ||
      (!is_bracketed && host.find_first_of(":/") != std::string_view::npos))
    throw BadSetting(fmt::format("'{}' is not PORT, HOST:PORT or [IPV6]:PORT", text));
  return {std::string(host),
          static_cast<uint16_t>(parse_count(text.substr(colon + 1), 0, UINT16_MAX))};
}

Server::Server()
    : base_(event_base_new(), event_base_free),
      http_(nullptr, evhttp_free),
      timer_(nullptr, event_free) {
  if (!base_) throw fmt::system_error(errno, "cannot wait for events");
  event_set_log_callback([](int /*severity*/, const char* /*message*/) {});
  std::signal(SIGPIPE, SIG_IGN);
}

std::string Server::listen(const Address& address, std::function<std::string()> metrics) {
  metrics_ = std::move(metrics);
  http_.reset(evhttp_new(base_.get()));
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_max_headers_size(http_.get(), kMaxHeaderBytes);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_timeout(http_.get(), kIdleSeconds);
  evhttp_set_gencb(http_.get(), answer, &metrics_);
  errno = 0;
  evhttp_bound_socket* bound =
      evhttp_bind_socket_with_handle(http_.get(), address.host.c_str(), address.port);
  if (bound == nullptr) {
    const bool is_of_socket = errno == EADDRINUSE || errno == EACCES;
    throw fmt::system_error(is_of_socket ? errno : EADDRNOTAVAIL, "cannot listen on {}",
                            text_of(address));
  }
  // The port is at the same place for IPv4, and port 0 asked for any.
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  getsockname(evhttp_bound_socket_get_fd(bound), reinterpret_cast<sockaddr*>(&own), &size);
  return fmt::format("http://{}/metrics", text_of({address.host, ntohs(own.sin6_port)}));
}

void Server::repeat(std::chrono::nanoseconds interval, std::function<void()> work) {
  work_ = std::move(work);
  const auto call = [](evutil_socket_t /*none*/, short /*what*/, void* function) {
    (*static_cast<std::function<void()>*>(function))();
  };
  timer_.reset(event_new(base_.get(), -1, EV_PERSIST, call, &work_));
  const timeval every{interval.count() / std::nano::den, interval.count() % std::nano::den / 1000};
  event_add(timer_.get(), &every);
}

void Server::run() {
  const auto stop = [](evutil_socket_t /*signal*/, short /*what*/, void* base) {
    event_base_loopbreak(static_cast<event_base*>(base));
  };
  // Process 1 of a container takes only the signals that it handles.
  std::vector<Owned<event>> signals;
  for (const int number : {SIGINT, SIGTERM}) {
    signals.emplace_back(evsignal_new(base_.get(), number, stop, base_.get()), event_free);
    event_add(signals.back().get(), nullptr);
  }
  if (event_base_dispatch(base_.get()) < 0)
    throw fmt::system_error(errno, "cannot wait for events");
}

}  // namespace gtime::serve
