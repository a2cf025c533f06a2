#pragma once

// SQLite's handles, with its failures as exceptions that name the file.

#include <sqlite3.h>

#include <memory>
#include <optional>
#include <string>

#include "export/destination.hpp"

namespace gtime {

class Database {
 public:
  explicit Database(const Destination& destination) : destination_(destination) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(destination.draft().c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    check(result);
  }

  void execute(const char* sql) {
    check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
  }

  // Adds rows to one table. Values are bound, and so never read as SQL.
  class Table {
   public:
    Table(Database& database, std::string_view name) : database_(database), name_(name) {}

    template <class... Values>
    void insert(const Values&... values) {
      if (!statement_) prepare(sizeof...(values));
      int column = 0;
      (database_.check(bind(++column, values)), ...);
      sqlite3_step(statement_.get());
      database_.check(sqlite3_reset(statement_.get()));
    }

   private:
    void prepare(size_t columns) {
      std::string sql = "INSERT INTO " + name_ + " VALUES (?";
      for (size_t column = 1; column < columns; ++column) sql += ",?";
      sqlite3_stmt* prepared = nullptr;
      database_.check(
          sqlite3_prepare_v2(database_.handle_.get(), (sql + ')').c_str(), -1, &prepared, nullptr));
      statement_.reset(prepared);
    }
    int bind(int column, std::string_view text) {
      return sqlite3_bind_text64(statement_.get(), column, text.empty() ? "" : text.data(),
                                 text.size(), SQLITE_STATIC, SQLITE_UTF8);
    }
    int bind(int column, std::integral auto number) {
      return sqlite3_bind_int64(statement_.get(), column, static_cast<int64_t>(number));
    }
    int bind(int column, double number) {
      return sqlite3_bind_double(statement_.get(), column, number);
    }
    template <class Value>
    int bind(int column, const std::optional<Value>& value) {
      return value ? bind(column, *value) : sqlite3_bind_null(statement_.get(), column);
    }

    Database& database_;
    std::string name_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
  };

 private:
  void check(int result) const {
    if (result == SQLITE_OK) return;
    throw std::runtime_error("cannot write " + destination_.name().native() + ": " +
                             sqlite3_errmsg(handle_.get()));
  }

  const Destination& destination_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

}  // namespace gtime
