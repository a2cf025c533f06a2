#include "top/screen.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <clocale>

#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>

namespace gtime::top {
namespace {

constexpr int kEscape = 27;
constexpr int kEscapeWaitMs = 50;
constexpr int kDelete = 127;

struct Order {
  SortKey key;
  const char* name;
};
constexpr std::array kOrders = {Order{SortKey::total, "time"}, Order{SortKey::launches, "launches"},
                                Order{SortKey::mean, "mean"}, Order{SortKey::name, "name"}};

class Screen {
 public:
  explicit Screen(ViewState state) : state_(std::move(state)) {
    // All of gtime's output is UTF-8, whatever the locale says.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    offer_host_terminfo();
    terminal_ = newterm(nullptr, stdout, stdin);
    if (terminal_ == nullptr) {
      throw std::runtime_error(fmt::format(
          "this machine has no description of the terminal '{}'; try TERM=xterm, or --once",
          find_variable(environ, "TERM").value_or("")));
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    set_escdelay(kEscapeWaitMs);
    has_colour_ = has_colors() && Terminal::of(STDOUT_FILENO).colour && start_color() == OK &&
                  use_default_colors() == OK && init_pair(1, COLOR_YELLOW, -1) == OK;
  }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() {
    endwin();
    delscreen(terminal_);
  }

  void draw(const Snapshot& snapshot, const std::string& trouble) {
    const auto width = static_cast<size_t>(std::max(2, getmaxx(stdscr)));
    const auto height = static_cast<size_t>(std::max(1, getmaxy(stdscr)));
    werase(stdscr);
    int row = 0;
    for (const auto& [text, style] : frame_of(snapshot, state_, width, height - 1)) {
      const attr_t alert = has_colour_ ? COLOR_PAIR(1) : A_BOLD;
      put(row++, text,
          style == FrameLine::Style::title   ? A_BOLD
          : style == FrameLine::Style::alert ? alert
                                             : A_NORMAL);
    }
    put(static_cast<int>(height) - 1, trouble.empty() ? prompt() : printable(trouble), A_REVERSE);
    wrefresh(stdscr);
  }

  // Waits so long for a key, and acts on it. False to quit.
  bool take_key(std::chrono::milliseconds wait) {
    wtimeout(stdscr, static_cast<int>(wait.count()));
    const int key = wgetch(stdscr);
    if (key == ERR) {
      // Under nohup, a terminal that has gone would be read for ever.
      pollfd input{STDIN_FILENO, 0, 0};
      return poll(&input, 1, 0) <= 0;
    }
    if (scroll_by(key)) return true;
    state_.first_row = 0;
    if (!is_typing_) return command(key);
    type(key);
    return true;
  }

 private:
  static void put(int row, const std::string& text, attr_t attributes) {
    wmove(stdscr, row, 0);
    wclrtobot(stdscr);
    wattrset(stdscr, static_cast<int>(attributes));
    // What wraps is cleared by the next line.
    waddstr(stdscr, text.c_str());
  }

  const Order* order() const { return std::ranges::find(kOrders, state_.sort, &Order::key); }

  std::string prompt() const {
    if (is_typing_)
      return fmt::format("Search: {}_   Enter keeps it, Esc drops it", printable(state_.search));
    return fmt::format("q quit  s sort: {}  / search{}  r by rank  p {}", order()->name,
                       state_.search.empty() ? "" : ": " + printable(state_.search),
                       state_.only_processes ? "kernels" : "processes");
  }

  bool scroll_by(int key) {
    const auto page = static_cast<size_t>(std::max(2, getmaxy(stdscr)) / 2);
    size_t& first = state_.first_row;
    if (key == KEY_UP || key == KEY_PPAGE) {
      first -= std::min(first, key == KEY_UP ? 1 : page);
    } else if (key == KEY_DOWN || key == KEY_NPAGE) {
      first += key == KEY_DOWN ? 1 : page;
    } else if (key == KEY_HOME || key == KEY_END) {
      first = key == KEY_HOME ? 0 : SIZE_MAX / 2;
    } else {
      return key == KEY_RESIZE;
    }
    return true;
  }

  bool command(int key) {
    key = key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key;
    if (key == 's') state_.sort = kOrders.at((order() - kOrders.begin() + 1) % kOrders.size()).key;
    if (key == 'r') state_.by_rank = !state_.by_rank;
    if (key == 'p') state_.only_processes = !state_.only_processes;
    if (key == '/' || key == kEscape) state_.search.clear();
    if (key == '/') state_.only_processes = false;
    is_typing_ = key == '/';
    return key != 'q';
  }

  void type(int key) {
    std::string& search = state_.search;
    if (key == kEscape) search.clear();
    if (key == kEscape || key == '\n' || key == KEY_ENTER) {
      is_typing_ = false;
    } else if (key == KEY_BACKSPACE || key == kDelete || key == '\b') {
      if (!search.empty()) search.pop_back();
    } else if (key >= ' ' && key < kDelete) {
      search += static_cast<char>(key);
    }
  }

  SCREEN* terminal_ = nullptr;
  ViewState state_;
  bool is_typing_ = false;
  bool has_colour_ = false;
};

}  // namespace

void run_screen(std::unique_ptr<Snapshot> first,
                const std::function<std::unique_ptr<Snapshot>()>& load, ViewState state,
                std::chrono::nanoseconds interval) {
  using Clock = std::chrono::steady_clock;
  Screen screen(std::move(state));
  std::unique_ptr<Snapshot> snapshot = std::move(first);
  std::string trouble;
  for (auto next_load = Clock::now() + interval;;) {
    screen.draw(*snapshot, trouble);
    const auto wait = std::max(Clock::duration(), next_load - Clock::now());
    if (!screen.take_key(std::chrono::ceil<std::chrono::milliseconds>(wait))) return;
    if (Clock::now() < next_load) continue;
    try {
      snapshot = load();
      trouble.clear();
    } catch (const std::runtime_error& error) {
      // The run may be in the middle of being replaced.
      trouble = error.what();
    }
    next_load = Clock::now() + interval;
  }
}

}  // namespace gtime::top
