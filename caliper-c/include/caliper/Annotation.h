// caliper-rs: annotations as C++ objects.
#ifndef CALI_RS_ANNOTATION_H
#define CALI_RS_ANNOTATION_H

#include <string>
#include <type_traits>

#include "cali.h"

namespace cali {

// A region that ends with the object.
class ScopeAnnotation {
  public:
    explicit ScopeAnnotation(const char *name) : region_(cali_rs_begin(name)) {}
    explicit ScopeAnnotation(cali_rs_region begun) : region_(begun) {}
    ScopeAnnotation(const ScopeAnnotation &) = delete;
    ScopeAnnotation &operator=(const ScopeAnnotation &) = delete;
    ~ScopeAnnotation() { cali_rs_end(region_); }

  private:
    cali_rs_region region_;
};

class Function : public ScopeAnnotation {
  public:
    using ScopeAnnotation::ScopeAnnotation;
};

// A region that ends at end() or with the object, and whose iterations can be timed.
class Loop {
  public:
    class Iteration {
      public:
        Iteration(cali_rs_region loop, int64_t index) : loop_(loop) {
            cali_rs_begin_iteration(loop, index);
        }
        Iteration(Iteration &&other) noexcept : loop_(other.loop_) { other.loop_ = nullptr; }
        Iteration &operator=(const Iteration &) = delete;
        ~Iteration() { cali_rs_end_iteration(loop_); }

      private:
        cali_rs_region loop_;
    };

    explicit Loop(const char *name) : region_(cali_rs_begin(name)), is_open_(true) {}
    explicit Loop(cali_rs_region begun) : region_(begun), is_open_(true) {}
    // OpenMP's firstprivate and lambdas make copies. Only the original ends the region.
    Loop(const Loop &other) : region_(other.region_), is_open_(false) {}
    Loop &operator=(const Loop &) = delete;
    ~Loop() { end(); }

    Iteration iteration(int64_t index) const { return Iteration(region_, index); }

    void end() {
        if (is_open_)
            cali_rs_end(region_);
        is_open_ = false;
    }

  private:
    cali_rs_region region_;
    bool is_open_;
};

// An attribute. Its values are regions with CALI_ATTR_NESTED, and metadata with CALI_ATTR_GLOBAL.
class Annotation {
    template <typename T>
    using IfNumber = typename std::enable_if<std::is_arithmetic<T>::value, Annotation &>::type;

  public:
    // Ends the value that was begun last, at the end of its own life.
    class Guard {
      public:
        Guard(Annotation &annotation) : id_(annotation.id_) {}
        Guard(const Guard &) = delete;
        Guard &operator=(const Guard &) = delete;
        ~Guard() { cali_end(id_); }

      private:
        cali_id_t id_;
    };
    typedef Guard AutoScope;

    Annotation(const char *name, int properties = CALI_ATTR_DEFAULT)
        : id_(cali_create_attribute(name, CALI_TYPE_STRING, properties)) {}

    Annotation &begin() { return cali_begin(id_), *this; }
    Annotation &begin(const char *value) { return cali_begin_string(id_, value), *this; }
    Annotation &begin(const std::string &value) { return begin(value.c_str()); }
    template <typename T> IfNumber<T> begin(T value) {
        if (is_int(value))
            return cali_begin_int(id_, static_cast<int>(value)), *this;
        return cali_begin_double(id_, static_cast<double>(value)), *this;
    }

    Annotation &set(const char *value) { return cali_set_string(id_, value), *this; }
    Annotation &set(const std::string &value) { return set(value.c_str()); }
    template <typename T> IfNumber<T> set(T value) {
        if (is_int(value))
            return cali_set_int(id_, static_cast<int>(value)), *this;
        return cali_set_double(id_, static_cast<double>(value)), *this;
    }

    void end() { cali_end(id_); }

  private:
    template <typename T> static bool is_int(T value) {
        const double number = static_cast<double>(value);
        return std::is_integral<T>::value && number >= INT32_MIN && number <= INT32_MAX;
    }

    cali_id_t id_;
};

} // namespace cali

#endif
