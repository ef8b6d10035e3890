// Calls C, which calls Fortran. Its argument is a configuration for the ConfigManager.
#include <caliper/cali-manager.h>
#include <caliper/cali.h>

extern "C" void halo();

static void step(int level) {
    CALI_CXX_MARK_FUNCTION;
    CALI_CXX_MARK_SCOPE(("level " + std::to_string(level)).c_str());
    halo();
}

int main(int count, char **arguments) {
    CALI_CXX_MARK_FUNCTION;
    cali::ConfigManager manager;
    manager.set_default_parameter("no_recipe_knows_this", "true");
    manager.set_default_parameter_for_config("hatchet-region-profile", "output", "default.json");
    if (!manager.add(count > 1 ? arguments[1] : ""))
        std::cout << manager.error_msg() << std::endl;
    manager.start();
    cali_set_global_int_byname("cells", 27);
    cali::Annotation("mesh", CALI_ATTR_GLOBAL).set("sedov");
    {
        cali::Annotation::Guard stage(cali::Annotation("stage", CALI_ATTR_NESTED).begin("read"));
    }
    CALI_CXX_MARK_LOOP_BEGIN(steps, "steps");
    for (int index = 0; index < 5; index++) {
        CALI_CXX_MARK_LOOP_ITERATION(steps, index);
        step(index % 2);
    }
    CALI_CXX_MARK_LOOP_END(steps);
    manager.flush();
    CALI_CXX_MARK_SCOPE("late");
}
