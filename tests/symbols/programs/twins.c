// Two functions with the same code, and one that has a second name.

int alpha(int value) { return 3 * value + 1; }
int beta(int value) { return 3 * value + 1; }

int single(int value) { return 5 * value; }
int __single(int value) __attribute__((alias("single")));

int main(int count, char** arguments) { return alpha(count) + beta(count) + single(count); }
