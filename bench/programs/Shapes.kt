// Three quarters of the time goes to a call of an inline function, and a quarter to a coroutine.

inline fun stir(seed: Long, rounds: Int): Long {
    var x = seed
    for (i in 0 until rounds) x = (x xor (x ushr 29)) * 0x1e3779b97f4a7c15L
    return x
}

fun listed(): Long = (1L..30L).map { stir(it, 100_000) }.sum() // the inline call

fun generated(): Long = sequence {
    for (seed in 1L..10L) {
        var x = seed
        for (i in 0 until 100_000) x = (x xor (x ushr 29)) * 0x1e3779b97f4a7c15L // the coroutine
        yield(x)
    }
}.sum()

fun main() {
    println((1..400).map { listed() + generated() }.sum())
}
