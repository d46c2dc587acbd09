// Note [Hollow tensors on the host]
// A model is often built or loaded on the host before it is moved, and must cost no memory there
// either. But the host also has the program's data, which must stay real. So being large does not
// make a host tensor hollow. A large floating one becomes so only if it is
//  - a parameter that is initialised or copied into, or a copy of one;
//  - filled with a constant or with random numbers, once others have used up an allowance;
//  - computed from a large checkpoint that is mapped into memory; or
//  - computed from hollow memory.
#pragma once

namespace torchnpu_sim::plan {

/// From now on, every thread's CPU operators skip such tensors. Call it once.
void watch_the_host();

} // namespace torchnpu_sim::plan
