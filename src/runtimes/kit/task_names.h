#pragma once

#include <string>
#include <string_view>

// A task is named by the program or its clients, so its name may hold ids and secrets. Only what reads as
// words is kept; the rest becomes ":id", which also makes one task of requests of one kind.

namespace hotline::kit {

// The path alone: "https://user@host/orders/42?key=x" gives "/orders/:id".
std::string task_of_uri(std::string_view uri);

// Up to the first part that is no word or small number: "worker_3" stays, "session_9f86d081" gives
// "session_:id".
std::string task_of_name(std::string_view name);

}  // namespace hotline::kit
