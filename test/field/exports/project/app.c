#include "report.h"

int main(void) { report("/libcudart.so"); }
