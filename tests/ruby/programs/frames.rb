# Small workloads, each for one kind of frame. Usage: frames.rb NAME

def count(n = 20_000)
  n -= 1 while n > 0 # counts
end

def branch(n, never)
  while (n -= 1) > 0
    if never
      n += 1 # is never run
    else
      n -= 1
    end
  end
end

def branches = for_cpu_time(0.25) { branch(20_000, false) }

def counting
  for_cpu_time(0.15) { { a: 1 }.each { count } } # calls count
end

def add_one(value) = value + 1

def short_calls(list)
  list.first # calls C
  add_one(1) # calls Ruby
end

def calling = [1].then { |list| for_cpu_time(0.15) { 1000.times { short_calls(list) } } }

def sorting
  numbers = Array.new(50) { |index| index * 7 % 50 }
  for_cpu_time(0.1) { numbers.sort { |one, other| count(200) || one <=> other } }
end

def squeezing
  require "zlib"
  text = Random.new(1).bytes(1 << 16)
  for_cpu_time(0.2) { Zlib.deflate(text) }
end

def collecting
  thread = Thread.new { squeezing }
  for_cpu_time(0.1) { GC.start } # collects
  thread.join
end

def in_thread_and_fiber
  Thread.new do
    Thread.current.name = "a-name-that-the-kernel-would-cut"
    counting
    Fiber.new { counting }.resume # makes a fiber
  end.join
end

def descend(depth) = depth.zero? ? counting : descend(depth - 1)

def deep = descend(1000)

def too_deep = descend(5000)

def forking = Array.new(2) { fork { counting || exit!(0) } }.each { |child| Process.wait(child) }

send(ARGV.fetch(0))
