#pragma once

namespace torchnpu_sim::driver {

/// From now on, host code that dereferences a device address gets an explanation on stderr. Every
/// SIGSEGV then goes where it would have gone.
///
/// A handler that was there first removes this one when it puts the default back, as
/// faulthandler.disable() does. A further call repairs that, and otherwise does nothing.
void explain_device_faults();

} // namespace torchnpu_sim::driver
