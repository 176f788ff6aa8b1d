/* SPDX-License-Identifier: BSD-2-Clause */
/* A front consists of its dependencies alone (see loader.c), but ISO C allows no empty file. */
extern int nothing;
