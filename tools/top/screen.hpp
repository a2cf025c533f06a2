#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "top/frame.hpp"

namespace gtime::top {

// The interactive screen of gtime top, on ncurses. It takes over the terminal until the user quits,
// and calls `load` at every interval. Throws std::runtime_error if the terminal cannot be used.
void run_screen(std::unique_ptr<Snapshot> first,
                const std::function<std::unique_ptr<Snapshot>()>& load, ViewState state,
                std::chrono::nanoseconds interval);

// Lets ncurses find this machine's description of $TERM, wherever ncurses was built.
void offer_host_terminfo();

}  // namespace gtime::top
