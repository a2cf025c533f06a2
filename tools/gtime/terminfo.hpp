#pragma once

namespace gtime {

// Lets ncurses find this machine's description of $TERM, wherever ncurses was built.
void offer_host_terminfo();

}  // namespace gtime
