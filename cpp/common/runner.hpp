// A thread on which jobs run while their caller stays free to answer Ctrl-C.
//
// It also makes forking safe. GNU OpenMP ties its pool to the thread that started it, and a forked
// child that reused its parent's pool would wait for ever on threads it never got.
#pragma once

#include <functional>

namespace causeqtl {

// Jobs from one caller that follow each other closely share a thread, and so an OpenMP pool: a new
// pool can cost milliseconds. The job must not throw.
void run_aside(std::function<void()> job);

}  // namespace causeqtl
