#pragma once

namespace gtime {

// A reference to a lambda, which it does not own. Unlike std::function it has no destructor, so
// that a thread cancelled in the driver unwinds through no code of the shim.
template <class Result>
class FunctionRef {
 public:
  template <class Function>
  FunctionRef(const Function& function)  // NOLINT(google-explicit-constructor)
      : function_(&function),
        call_([](const void* held) -> Result { return (*static_cast<const Function*>(held))(); }) {}

  Result operator()() const { return call_(function_); }

 private:
  const void* function_;
  Result (*call_)(const void*);
};

}  // namespace gtime
