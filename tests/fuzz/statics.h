/* SPDX-License-Identifier: MIT */
/*
 * A port keeps its state in static variables, yet an input must do the same whatever came before
 * it. So those of the C files that include this are gathered, and can be put back as they were.
 */
#pragma once

#ifdef __cplusplus
namespace fuzz {
void restore_statics();
}
#else
#pragma clang section data = "port_statics"
#endif
