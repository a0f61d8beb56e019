#include <iostream>

// A program that loads the C++ library, and prints nothing.
int main() { std::cout.flush(); }
