#!/bin/sh
# Builds libpostmoore.so in this folder, for the SST whose sst-config is on the PATH.
set -e
cd "$(dirname "$0")"
# sst-config gives no optimisation flag.
$(sst-config --CXX) $(sst-config --ELEMENT_CXXFLAGS) -O2 $(sst-config --ELEMENT_LDFLAGS) -o libpostmoore.so postmoore.cc
