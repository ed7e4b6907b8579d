/* SPDX-License-Identifier: GPL-2.0-or-later */
DEF_HELPER_FLAGS_1(strict_isb, TCG_CALL_NO_RWG, void, env)
DEF_HELPER_FLAGS_3(strict_access, TCG_CALL_NO_RWG, void, env, i64, i32)
DEF_HELPER_FLAGS_3(strict_branch, TCG_CALL_NO_RWG, void, env, i32, i32)
DEF_HELPER_2(strict_trap_before_condition, void, env, i32)
