module Priced
  def total = { a: 1 }.each { [1].cycle { guarded } }
end

class Cart
  include Priced

  def self.build = new.missing

  def method_missing(name) = name.match(/miss/) && total

  def guarded
    raise "no"
  rescue RuntimeError
    defined_later
  end

  define_method(:defined_later) { make_block.call }

  def make_block = proc { zähle(1) }

  def zähle(value)
    $stdout.syswrite("ready\n")
    value += 0 while true
  end
end

Cart.build
