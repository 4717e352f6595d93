package myproject;

import com.pulumi.Pulumi;

public class App {
    public static void main(String[] args) {
        Pulumi.run(ctx -> {
            // Change it with `corbel config set greeting Hi`, and run `corbel up` again.
            var greeting = ctx.config().get("greeting").orElse("Hello");

            var pet = new Random.Pet("pet", 2);
            var password = new Random.Password("password", 24);

            ctx.export("pet", pet.id());
            ctx.export("message", pet.id().applyValue(name -> greeting + ", " + name + "!"));
            // A secret: `corbel stack output password --show-secrets` prints it.
            ctx.export("password", password.result);
        });
    }
}
