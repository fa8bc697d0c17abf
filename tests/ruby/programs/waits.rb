# Threads that each wait for one thing, while two others take turns with the GVL.
# Usage: waits.rb SECONDS_OF_CPU

def compete
  finish = Float(ARGV.fetch(0)) / 2
  10_000.times {} while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

def start(name, &work) = Thread.new(&work).tap { |thread| thread.name = name }

def wait_for_time = sleep(1000)

def wait_for_lock(lock) = lock.synchronize {}

def wait_for_pipe(pipe) = pipe.read(1)

lock = Thread::Mutex.new.lock
reader, _writer = IO.pipe
waiters = [
  start("waits-for-a-long-time") { wait_for_time },
  start("lock") { wait_for_lock(lock) },
  start("pipe") { wait_for_pipe(reader) }
]
Thread.pass until waiters.all?(&:stop?)
rivals = Array.new(2) { start("rival") { compete } }
puts "ready"
$stdout.flush
rivals.each(&:join)
