# Required before a workload: holds it back until SIGUSR1, and keeps its process once it is done.

# Runs the block until this thread has used that much CPU time.
def for_cpu_time(seconds)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  yield while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

$stdout.sync = true
gate, opener = IO.pipe
trap(:USR1) { opener.close }
$stderr.puts "at the gate"
gate.read
at_exit do
  $stderr.puts $!&.full_message, "at the end"
  sleep
end
