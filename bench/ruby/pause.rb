# Reads the clock under 60 frames, and prints the percentage of its time that gaps of 1 µs to 1 ms took.
# An argument, in milliseconds, takes the place of that 1 ms.

def measure(seconds, longest)
  lost = 0
  last = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  finish = last + (seconds * 1e9).to_i
  while last < finish
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    lost += now - last if now - last > 1000 && now - last < longest
    last = now
  end
  lost / seconds / 1e7
end

class Nest
  def down(depth, one, other) = depth.zero? ? measure(0.7, Integer(ARGV.fetch(0, 1)) * 1_000_000) : down(depth - 1, other, one)
end

puts Nest.new.down(57, 1, 2)
