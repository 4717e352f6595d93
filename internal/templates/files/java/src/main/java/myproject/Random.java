package myproject;

import com.pulumi.core.Output;
import com.pulumi.core.annotations.Export;
import com.pulumi.core.annotations.Import;
import com.pulumi.resources.CustomResource;
import com.pulumi.resources.CustomResourceOptions;
import com.pulumi.resources.ResourceArgs;

/**
 * Two resources of the built-in random provider. A provider's SDK, added to pom.xml,
 * has such a class for each of its resources.
 */
public final class Random {
    public static final class Pet extends CustomResource {
        public Pet(String name, int words) {
            super("random:index/randomPet:RandomPet", name, new Args(words), CustomResourceOptions.Empty);
        }
    }

    public static final class Password extends CustomResource {
        @Export(name = "result", refs = {String.class}, tree = "[0]")
        public Output<String> result;

        public Password(String name, int length) {
            super("random:index/randomPassword:RandomPassword", name, new Args(length), CustomResourceOptions.Empty);
        }
    }

    public static final class Args extends ResourceArgs {
        @Import(name = "length", required = true)
        private final Output<Integer> length;

        Args(int length) {
            this.length = Output.of(length);
        }
    }
}
