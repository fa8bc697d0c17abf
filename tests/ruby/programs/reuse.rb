# Code and classes that die young, so that their addresses are reused.
#
# Whatever is named after one side is only ever called from that side, and has the same size as the other's.

def source(side) = "def work_#{side}(n)\n  n -= 1 while n > 0\nend\nwork_#{side}(40_000)\nundef work_#{side}\n"

def evaluated(side) = eval(source(side), TOPLEVEL_BINDING, "#{side}.rb")

def loaded(side) = load("./#{side}.rb")

def in_new_class(side)
  name = "Of_#{side}"
  Object.const_set(name, Class.new { def shared(n) = (n -= 1 while n > 0) }).new.shared(40_000)
  Object.send(:remove_const, name)
end

def from_left(way) = send(way, "left")

def from_east(way) = send(way, "east")

%w[left east].each { |side| File.write("#{side}.rb", source(side)) }
random = Random.new(1)
%i[evaluated loaded in_new_class].each do |way|
  for_cpu_time(0.35) do
    random.rand(1..4).times { random.rand(2).zero? ? from_left(way) : from_east(way) }
    case random.rand(8)
    when 0 then GC.compact
    when 1, 2 then GC.start
    else GC.start(full_mark: false)
    end
  end
end
