module example.com/steady

go 1.18

require example.org/dep v1.2.3
