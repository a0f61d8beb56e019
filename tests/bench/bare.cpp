// The linker leaves out the C++ library, which this does not use.
int main() {}
