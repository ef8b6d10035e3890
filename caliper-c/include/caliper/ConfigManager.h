// caliper-rs: the C++ form of cali_ConfigManager.
#ifndef CALI_RS_CONFIG_MANAGER_H
#define CALI_RS_CONFIG_MANAGER_H

#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "cali-manager.h"

namespace cali {

// Copies share one manager.
class ConfigManager {
  public:
    ConfigManager() : shared_(std::make_shared<Shared>()) {}
    explicit ConfigManager(const char *config) : ConfigManager() { add(config); }

    // False if this or an earlier configuration has a mistake.
    bool add(const char *config) {
        cali_ConfigManager_add(handle(), config);
        return !error();
    }

    bool error() const { return cali_ConfigManager_error(handle()); }

    std::string error_msg() const {
        cali_SHROUD_array message;
        cali_ConfigManager_error_msg_bufferify(handle(), &message);
        return take(message);
    }

    void set_default_parameter(const char *option, const char *value) {
        cali_ConfigManager_set_default_parameter(handle(), option, value);
    }

    void set_default_parameter_for_config(const char *recipe, const char *option,
                                          const char *value) {
        cali_ConfigManager_set_default_parameter_for_config(handle(), recipe, option, value);
    }

    void start() { cali_ConfigManager_start(handle()); }
    void stop() { cali_ConfigManager_stop(handle()); }
    void flush() { cali_ConfigManager_flush(handle()); }

    // The mistake in a configuration, or an empty string.
    static std::string check(const char *config) {
        cali_SHROUD_array mistake;
        cali_rs_check_config(config, &mistake);
        return take(mistake);
    }

    static std::string check_config_string(const char *config) { return check(config); }

    static std::vector<std::string> available_config_specs() {
        std::vector<std::string> names;
        for (const auto &recipe : recipes())
            names.push_back(recipe.first);
        return names;
    }

    static std::vector<std::string> available_configs() { return available_config_specs(); }

    static std::string get_description_for_spec(const char *recipe) { return recipes()[recipe]; }

    static std::string get_documentation_for_spec(const char *recipe) {
        return std::string(recipe) + "\n " + get_description_for_spec(recipe);
    }

    static std::vector<std::string> get_config_docstrings() {
        std::vector<std::string> texts;
        for (const auto &recipe : recipes())
            texts.push_back(get_documentation_for_spec(recipe.first.c_str()));
        return texts;
    }

  private:
    struct Shared {
        Shared() : manager() { cali_ConfigManager_new(&manager); }
        ~Shared() { cali_ConfigManager_delete(&manager); }
        cali_ConfigManager manager;
    };

    cali_ConfigManager *handle() const { return &shared_->manager; }

    static std::string take(cali_SHROUD_array &answer) {
        std::string text(answer.addr.ccharp);
        cali_SHROUD_memory_destructor(&answer.cxx);
        return text;
    }

    static std::map<std::string, std::string> recipes() {
        cali_SHROUD_array answer;
        cali_rs_list_recipes(&answer);
        std::istringstream lines(take(answer));
        std::map<std::string, std::string> found;
        for (std::string name; std::getline(lines, name, '\t');)
            std::getline(lines, found[name]);
        return found;
    }

    std::shared_ptr<Shared> shared_;
};

} // namespace cali

#endif
