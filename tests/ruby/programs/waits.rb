# Threads that each wait for one thing, while two others take turns with the GVL.

def compete = for_cpu_time(0.25) { 10_000.times {} }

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
sleep 0.001 until waiters.all?(&:stop?)
rivals = Array.new(2) { start("rival") { compete } }
rivals.each(&:join)
