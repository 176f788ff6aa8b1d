/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * softrnic: an iWARP RNIC in software. Programs include this header.
 *
 * These rules hold for every call, unless its comment says otherwise.
 *
 * Errors.  A call of type int returns 0 or a count, or else a negative errno. A failed call
 *          changes nothing, and rnic_last_error() then names the cause. Any can give -EINVAL for
 *          a wrong argument; any that creates something can give -ENOMEM or -EMFILE.
 *          Destroying NULL does nothing, and succeeds.
 * Threads. Any thread may make any call at any time, on any object that no other thread is
 *          destroying. A thread may be cancelled at any moment, in either mode. That takes effect
 *          only between calls, or while rnic_get_event() or rnic_await_readable() sleeps.
 * Signals. A signal handler interrupts rnic_get_event() alone. Every other wait goes on, so a
 *          program that must stop at a signal uses timeouts or channels. A handler that has
 *          interrupted a call may exit, or fork a child that execs or exits. Its own calls may
 *          give -EDEADLK, unless it begins with rnic_filter_signal().
 * Structs. Zero a struct, then set the fields you need: zero always means the default. Later
 *          releases give meaning to the `reserved` fields, which must be zero until then.
 * Enums.   Later releases may report events, statuses, states and flags that are not listed here.
 * Fork.    A child opens devices of its own. It may destroy the objects that it inherited, which
 *          does not disturb the parent. Connecting, sending or waiting on them gives -ENODEV.
 */
#ifndef SOFTRNIC_SOFTRNIC_H
#define SOFTRNIC_SOFTRNIC_H

#include <softrnic/by_number.h>
#include <softrnic/cm.h>
#include <softrnic/counters.h>
#include <softrnic/cq.h>
#include <softrnic/datagram.h>
#include <softrnic/descriptors.h>
#include <softrnic/device.h>
#include <softrnic/event.h>
#include <softrnic/memory.h>
#include <softrnic/process.h>
#include <softrnic/qp.h>
#include <softrnic/roce.h>
#include <softrnic/settings.h>
#include <softrnic/stat.h>
#include <softrnic/terminate.h>
#include <softrnic/ud_service.h>
#include <softrnic/work.h>

#endif
