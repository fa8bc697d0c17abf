included(0, Sum) -> Sum;
included(N, Sum) -> included(N - 1, (Sum * 17 + N) rem 1000003). % included's line
